import { crc32, deflateSync } from 'node:zlib';

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type, ...parts) {
  const body = Buffer.concat([Buffer.from(type), ...parts]);
  return Buffer.concat([uint32(body.length - 4), body, uint32(crc32(body))]);
}

/** A valid, black, greyscale PNG. */
export const png = (width, height) =>
  Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', uint32(width), uint32(height), Buffer.from([8, 0, 0, 0, 0])),
    chunk('IDAT', deflateSync(Buffer.alloc((width + 1) * height))),
    chunk('IEND'),
  ]);
