// A sensor that shows up as a webcam. `#camera` sends "change" when it starts or stops.

import { $, bringIntoSight, element, once, report } from "./common.js";

const THUMBNAIL = { width: 48, height: 36 };

const video = $("video");
const small = element("canvas", THUMBNAIL).getContext("2d", { willReadFrequently: true });
small.imageSmoothingQuality = "high"; // averages the noise away

export const cameraIsOn = () => !$("#camera").hidden;

function show(on) {
  $("#camera").hidden = $("#shoot").hidden = !on;
  $("#cameras").hidden = !on || $("#cameras").length < 2;
  $("#camera-switch").textContent = on ? "Stop camera" : "Start camera";
  $("#camera").dispatchEvent(new Event("change"));
}

export function stopCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  show(false);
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
  const [track] = video.srcObject.getVideoTracks();
  track.onended = () => {
    stopCamera();
    report("open", "The camera has stopped", "Plug it in, and start it again.");
  };
  const current = track.getSettings().deviceId;
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((d) => d.kind === "videoinput");
  $("#cameras").replaceChildren(
    ...cameras.map((d) => element("option", { value: d.deviceId, selected: d.deviceId === current }, d.label)),
  );
  if ($("#attempt").hidden) return stopCamera(); // the user moved on while the browser asked
  show(true);
  bringIntoSight();
}

export async function takeFrame() {
  const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0);
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  return new File([png], `Camera, ${new Date().toLocaleTimeString()}`);
}

// The live picture as a few grey levels.
export function takeThumbnail() {
  const { width, height } = THUMBNAIL;
  small.drawImage(video, 0, 0, width, height);
  const { data } = small.getImageData(0, 0, width, height);
  return Float32Array.from({ length: width * height }, (_, n) => (data[4 * n] + data[4 * n + 1] + data[4 * n + 2]) / 3);
}

$("#camera-switch").onclick = once(() => (video.srcObject ? stopCamera() : startCamera()));
$("#cameras").onchange = once(() => startCamera($("#cameras").value));
