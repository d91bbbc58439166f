// A sensor that shows up as a webcam.

import { $, element, reporting } from "./common.js";

const video = $("video");

export function stopCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  $("#camera").hidden = $("#cameras").hidden = true;
  $("#camera-switch").textContent = "Start camera";
}

async function startCamera(deviceId) {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the camera only over HTTPS or on localhost.");
  stopCamera();
  try {
    const wanted = deviceId ? { deviceId: { exact: deviceId } } : true;
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
    await video.play();
  } catch (error) {
    stopCamera();
    throw new Error(`The camera cannot be started: ${error.message}`);
  }
  const current = video.srcObject.getVideoTracks()[0].getSettings().deviceId;
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((d) => d.kind === "videoinput");
  $("#cameras").replaceChildren(
    ...cameras.map((d) => element("option", { value: d.deviceId, selected: d.deviceId === current }, d.label)),
  );
  $("#cameras").hidden = cameras.length < 2;
  $("#camera").hidden = false;
  $("#camera-switch").textContent = "Stop camera";
}

export async function takeCapture() {
  const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  return new File([png], `Camera, ${new Date().toLocaleTimeString()}`);
}

$("#camera-switch").onclick = reporting(() => (video.srcObject ? stopCamera() : startCamera()));
$("#cameras").onchange = reporting(() => startCamera($("#cameras").value));
