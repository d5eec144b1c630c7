// One person's link to the board, which a test can cut.

import { once } from 'node:events';
import { request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { serveHttp } from './support.js';

export class Network {
  /** 'up', 'down', or 'one-way', which loses the replies to writes. Pages load in each. */
  state = 'up';
  /** Uploads wait for this. */
  uploadsMayPass = Promise.resolve();
  /** Hears of each write that the board has carried out, even if its reply is then lost. */
  onWritten = () => {};

  /** Signs a person in through a network of their own. */
  static async signIn(t, team, browser, link = team.relay('open', '--field', 'link')) {
    const network = new Network();
    const url = await serveHttp(t, (request, response) => {
      network.pass(team.url, request, response).catch(() => response.destroy());
    });
    const page = await team.signIn(browser, link.replace(team.url, url));
    return { network, url, page };
  }

  async pass(board, request, response) {
    const { method, url, headers } = request;
    const loadsAPage = headers['sec-fetch-mode'] === 'navigate' || url.startsWith('/assets/');
    const body = await buffer(request);
    if (method === 'POST' && /attachments|uploads/.test(url)) await this.uploadsMayPass;
    if (this.state === 'down' && !loadsAPage) return response.destroy();
    const forwarded = forward(board + url, { method, headers }).end(body);
    const [reply] = await once(forwarded, 'response');
    const content = await buffer(reply);
    const isAWrite = method !== 'GET' && url.startsWith('/api/');
    if (isAWrite && reply.statusCode < 300) this.onWritten(method, body);
    if (isAWrite && this.state === 'one-way') return response.destroy();
    response.writeHead(reply.statusCode, reply.headers).end(content);
  }
}
