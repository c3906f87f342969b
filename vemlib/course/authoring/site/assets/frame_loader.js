// Loads and decodes the frame sequences that frame_serialization.py writes.

const MAX_CACHED_SEQUENCES = 40; // each takes a few megabytes once it is decompressed
const cache = new Map();

/** Return a promise of the frame sequence at `url`, from a least-recently-used cache if possible. */
export function loadSequence(url) {
  const sequence = cache.get(url) ?? fetchSequence(url);
  cache.delete(url); // a Map keeps insertion order, so its first key is the least recently used
  cache.set(url, sequence);
  if (cache.size > MAX_CACHED_SEQUENCES) cache.delete(cache.keys().next().value);
  sequence.catch(() => cache.delete(url)); // allows a retry
  return sequence;
}

async function fetchSequence(url) {
  const script = Object.assign(document.createElement("script"), { src: url });
  await new Promise((onload, onerror) =>
    document.head.append(Object.assign(script, { onload, onerror })),
  ).finally(() => script.remove());
  const compressed = await fetch(`data:application/gzip;base64,${script.compressedFrames}`);
  return new Response(compressed.body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Return a mark's points in axes coordinates, from 0 to 1. NaN breaks a line. */
export function decodePoints(mark, sequence) {
  const [xs, ys] = [mark.x, mark.y].map((index) => {
    let coordinate = 0;
    return sequence.parts[index].map((delta) => {
      coordinate += delta;
      return delta === null ? Number.NaN : coordinate / sequence.resolution;
    });
  });
  return xs.map((x, index) => ({ x, y: ys[index] }));
}
