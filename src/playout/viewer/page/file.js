// Reads a replay's bytes, which records/replays/replay.py has written and checked.

const ARRAYS = {
  U8: Uint8Array,
  I8: Int8Array,
  U16: Uint16Array,
  I16: Int16Array,
  I32: Int32Array,
  I64: BigInt64Array,
  F32: Float32Array,
  F64: Float64Array,
};
const LINE_BREAK = 10;

export async function readReplay(bytes) {
  const packed = new Blob([bytes.subarray(bytes.indexOf(LINE_BREAK) + 1)]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  const arrays = readTensors(await new Response(stream).arrayBuffer());
  const table = (name) =>
    Object.fromEntries(
      Object.entries(arrays)
        .filter(([key]) => key.startsWith(`${name}.`))
        .map(([key, column]) => [key.slice(name.length + 1), column]),
    );
  return {
    about: readJson(arrays.header).about,
    look: readLook(readJson(arrays.look)),
    images: arrays.images,
    frames: table("frames"),
    changes: table("changes"),
    decisions: table("decisions"),
  };
}

export async function fetchBytes(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw new Error(await response.text());
  return new Uint8Array(await response.arrayBuffer());
}

export const readJson = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** Give the backdrop and the stamps their shapes, in place of the shapes' numbers. */
export function readLook(stored) {
  const shapes = stored.shapes.map(([kind, points, colour, size, text]) => {
    return { kind, points, colour, size, text };
  });
  const stamp = (name, seat, numbers) => ({ name, seat, shapes: numbers.map((at) => shapes[at]) });
  const stamps = stored.stamps.map((one) => stamp(...one));
  return { ...stored, backdrop: stamp("", -1, stored.backdrop), stamps };
}

/** Return flat arrays by name, each with the `width` of a row. */
function readTensors(buffer) {
  const start = 8 + new DataView(buffer).getUint32(0, true);
  const layouts = readJson(new Uint8Array(buffer, 8, start - 8));
  const arrays = {};
  for (const [name, { dtype, shape, data_offsets: offsets }] of Object.entries(layouts)) {
    if (!Object.hasOwn(ARRAYS, dtype)) continue;
    const array = new ARRAYS[dtype](buffer.slice(start + offsets[0], start + offsets[1]));
    arrays[name] = dtype === "I64" ? Float64Array.from(array, Number) : array;
    arrays[name].width = shape[1] ?? 1;
  }
  return arrays;
}
