import { imageMeta } from 'image-meta';
import { describeError, invalid } from '../../schema/basics/errors.ts';
import type { ToolResult } from '../../schema/models/transcript.ts';

/** What the API takes of one image. */
const IMAGE = { bytes: 3_750_000, pixels: 8_000 };

type MediaType = NonNullable<ToolResult['image']>['mediaType'];
const SIGNATURES: [MediaType, RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
];

const IS_WHOLE: Record<MediaType, (data: Buffer) => boolean> = {
  'image/png': (data) => data.includes('IEND'),
  'image/jpeg': (data) => data.includes('ffd9', 0, 'hex'),
  'image/gif': (data) => data.includes('003b', 0, 'hex'),
  'image/webp': (data) => data.length >= data.readUInt32LE(4) + 8,
};

export function mediaTypeOf(start: Buffer): MediaType | undefined {
  return SIGNATURES.find(([, pattern]) => pattern.test(start.toString('hex', 0, 12)))?.[0];
}

export function assertImageFits(name: string, bytes: number): void {
  if (bytes > IMAGE.bytes)
    throw invalid(`${name} has ${bytes} bytes; an image may have ${IMAGE.bytes}. Scale it down first.`);
}

/** An image that the API refuses would stay in the conversation, and fail every later request. */
export async function imageResult(name: string, data: Buffer): Promise<ToolResult> {
  const mediaType = mediaTypeOf(data);
  if (!mediaType) throw invalid(`${name} is not a PNG, JPEG, GIF or WebP image.`);
  assertImageFits(name, data.length);
  const { width, height } = measure(data, name);
  if (!IS_WHOLE[mediaType](data)) throw invalid(`${name} is a damaged image: its end is missing.`);
  if (!width || !height || Math.max(width, height) > IMAGE.pixels) {
    throw invalid(`${name} is ${width} by ${height} pixels; a side must be from 1 to ${IMAGE.pixels}.`);
  }
  return { text: `${name}, ${width} by ${height} pixels`, image: { mediaType, base64: data.toString('base64') } };
}

function measure(data: Buffer, name: string): ReturnType<typeof imageMeta> {
  try {
    return imageMeta(data);
  } catch (error) {
    throw invalid(`${name} is a damaged image: ${describeError(error)}`);
  }
}
