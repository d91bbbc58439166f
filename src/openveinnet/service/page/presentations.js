// From the live picture to one capture for each time that a finger is laid down.
// The page sees whether the picture moves, and the server judges what it shows.

import { call } from "./api.js";
import { takeFrame, takeThumbnail } from "./camera.js";
import { $, element, sentence } from "./common.js";

const TICK_MS = 100;
const STILL_MS = 300;
const LOOK_AGAIN_MS = 1000; // at a picture that was refused and has not changed
const FRAMES = 3; // of a still finger, of which the best is kept
const LEAST_QUALITY = 0.2; // as in `watch`: an empty sensor's housing can pass for a finger, but only a very poor one
// Changes of the picture, as shares of its brightness.
const MOVED = 0.02;
const MAY_HAVE_LEFT = 0.08;

const total = (values) => values.reduce((sum, value) => sum + value, 0);
const change = (from, to) => total(from.map((value, n) => Math.abs(value - to[n]))) / (total(from) + from.length);

export const prompt = (text, why) =>
  $("#prompt").replaceChildren(...(text ? [text, element("small", {}, why && sentence(why))] : []));

async function nextThumbnail(signal) {
  await new Promise((resolve) => setTimeout(resolve, TICK_MS));
  signal.throwIfAborted();
  return takeThumbnail();
}

async function judgedFrame(signal) {
  const [thumbnail, file] = [takeThumbnail(), await takeFrame()];
  const preview = await call("POST", "preview", { form: [["image", file]] });
  signal.throwIfAborted();
  const refusal = preview.refusal ?? ((preview.quality ?? 1) < LEAST_QUALITY ? "no finger shows clearly" : null);
  return { ...preview, refusal, file, thumbnail };
}

// What counts as still widens each second, so that a noisy camera or a shaking hand gets its turn.
async function untilStill(signal, onMove) {
  const start = performance.now();
  for (let [resting, since] = [takeThumbnail(), start]; ; ) {
    const [now, time] = [await nextThumbnail(signal), performance.now()];
    if (change(resting, now) > MOVED * (1 + (time - start) / 1000)) {
      [resting, since] = [now, time];
      onMove();
    } else if (time - since >= STILL_MS) return;
  }
}

async function untilChanged({ thumbnail }, signal) {
  const end = performance.now() + LOOK_AGAIN_MS;
  while (change(thumbnail, await nextThumbnail(signal)) <= MOVED && performance.now() < end);
}

// A finger that only shifts is still usable, so it has not left.
export async function untilLifted({ thumbnail }, step, signal) {
  prompt(`Lift the finger${step}`);
  while (change(thumbnail, await nextThumbnail(signal)) < MAY_HAVE_LEFT || !(await judgedFrame(signal)).refusal);
}

// Returns once the picture has changed, and has come to rest on a usable finger.
export async function untilNextFinger(thumbnail = takeThumbnail(), signal) {
  for (let seen = { thumbnail }; ; ) {
    while (change(seen.thumbnail, await nextThumbnail(signal)) < MAY_HAVE_LEFT / 2);
    await untilStill(signal, () => {});
    seen = await judgedFrame(signal);
    if (!seen.refusal) return;
  }
}

// Waits for a finger to lie still, and returns its best frame with the server's preview of it.
export async function presentation(step, signal) {
  prompt(`Place the finger${step}`);
  for (;;) {
    await untilStill(signal, () => prompt(`Hold still${step}`));
    let best = await judgedFrame(signal);
    if (best.refusal) {
      prompt(`Place the finger${step}`, best.refusal);
      await untilChanged(best, signal);
      continue;
    }
    prompt(`Hold still${step}`);
    for (let taken = 1; taken < FRAMES; taken++) {
      if (change(best.thumbnail, await nextThumbnail(signal)) > MOVED) break;
      const next = await judgedFrame(signal);
      if (!next.refusal && next.quality > best.quality) best = next;
    }
    return best;
  }
}
