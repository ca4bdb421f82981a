import { IncomingMessage } from 'node:http';

const askedToUpgrade = new WeakSet<IncomingMessage>();

/**
 * Node hands every request with an Upgrade header to the `upgrade` listener, and Java's client and `curl --http2`
 * offer HTTP/2 that way on ordinary requests. This makes only a WebSocket count. (Node 20 has no option for it.)
 */
export class WebSocketOnlyRequest extends IncomingMessage {
  get upgrade(): boolean {
    return askedToUpgrade.has(this) && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(isAsked: boolean | null) {
    if (isAsked) askedToUpgrade.add(this);
    else askedToUpgrade.delete(this);
  }
}
