// Two players that have nothing but the official MCP client and the tools of `arbiter mcp`.
// They play each other at Gomoku, and then join the open Werewolf game. Each prints how both ended.
//
//   node mcp_players.mjs BLACK_KEY_FILE WHITE_KEY_FILE COMMAND...
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [blackKey, whiteKey, command, ...args] = process.argv.slice(2);

async function connect(keyFile) {
  const client = new Client({ name: 'interop', version: '1.0.0' });
  client.onerror = (error) => {  // Such as a line on standard output that is not the protocol's.
    throw error;
  };
  await client.connect(new StdioClientTransport({ command, args: [...args, '--sk-file', keyFile], env: process.env }));
  async function call(name, input = {}, tolerated = []) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input });
    if (isError && !tolerated.includes(structuredContent?.why)) throw new Error(`${name}: ${content[0].text}`);
    return structuredContent;
  }
  return { call, close: () => client.close() };
}

async function playGomoku({ call }, match, column) {
  let position = await call('gomoku_play', { match, point: null });
  for (let row = 1; !position.outcome; row++) position = await call('gomoku_play', { match, point: column + row });
}

async function playWerewolf({ call }, name) {
  const [{ id: game }] = (await call('werewolf_list')).games;
  await call('werewolf_join', { game, name });
  const phaseOver = ['late', 'wrong-phase', 'game-over', 'not-alive'];  // A phase here lasts only seconds.
  for (;;) {
    const view = await call('werewolf_wait', { game, timeout_s: 30 });
    if (view.status === 'ended') return view;
    const target = view.targets.find((player) => player !== view.me);
    if (view.due === 'vote') await call('werewolf_say', { game, text: `I suspect ${target}.` }, phaseOver);
    if (view.due) await call(view.due === 'vote' ? 'werewolf_vote' : 'werewolf_act', { game, target }, phaseOver);
  }
}

const [black, white] = await Promise.all([connect(blackKey), connect(whiteKey)]);
await black.call('gomoku_challenge');
const [{ id: match }] = (await white.call('gomoku_list', { status: 'open' })).matches;
await white.call('gomoku_accept', { match });
await Promise.all([playGomoku(black, match.slice(0, 8), 'h'), playGomoku(white, match, 'a')]);
const gomoku = await white.call('gomoku_show', { match });
const werewolf = await Promise.all([playWerewolf(black, 'Black'), playWerewolf(white, 'White')]);
console.log(JSON.stringify({ gomoku, werewolf }));
await Promise.all([black.close(), white.close()]);
