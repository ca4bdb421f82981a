import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP relay on loopback in front of a server: a network that a test can break. */
export class Relay {
  /** While it is true, new connections are dropped at once. */
  isDown = false;
  /** A connection is dropped once the server has sent this many bytes on it. */
  cutAfter = Number.POSITIVE_INFINITY;
  #pairs = new Set();

  async start(target) {
    this.server = createServer((near) => (this.isDown ? near.destroy() : this.#join(near, new URL(target).port)));
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  #join(near, port) {
    const far = connect(port, '127.0.0.1');
    const pair = { near, far };
    const end = () => {
      this.#pairs.delete(pair);
      near.end();
      far.destroy();
    };
    this.#pairs.add(pair);
    for (const socket of [near, far]) socket.on('error', end).on('close', end);
    near.pipe(far);
    let sent = 0;
    far.on('data', (bytes) => {
      near.write(bytes.subarray(0, this.cutAfter - sent));
      sent += bytes.length;
      if (sent >= this.cutAfter) end();
    });
  }

  drop() {
    for (const { near } of this.#pairs) near.destroy();
  }

  /** The connections that are open stay so, and carry nothing more. */
  freeze() {
    for (const { far } of this.#pairs) far.pause();
  }

  close() {
    this.server.close();
    this.drop();
  }
}
