// A third-party Gomoku player that knows only the published protocol and nostr-tools.
// It invites an opponent, plays badly, claims to have won, disputes, and checks the ruling by itself.
//
//   node gomoku_player.mjs RELAY_URL OPPONENT_PUBKEY
import { createHash } from 'node:crypto';
import { finalizeEvent, generateSecretKey, getPublicKey, verifyEvent } from 'nostr-tools';
import { Relay, useWebSocketImplementation } from 'nostr-tools/relay';
import WebSocket from 'ws';

useWebSocketImplementation(WebSocket);
const [url, opponent] = process.argv.slice(2);
const secret = generateSecretKey();
const me = getPublicKey(secret);
const relay = await Relay.connect(url);

const COLUMNS = [...'abcdefghijklmno'];
const POINTS = COLUMNS.flatMap((column) => COLUMNS.map((_, row) => `${column}${row + 1}`));
const tag = (event, name) => event.tags.find(([key]) => key === name)?.[1];

function sign(kind, tags, content) {
  const created_at = Math.floor(Date.now() / 1000);
  return finalizeEvent({ kind, created_at, tags: [['t', 'agentcommons-games'], ...tags], content }, secret);
}

const inbox = [];
let wake = () => {};

async function receive(isWanted) {
  while (!inbox.some(isWanted)) await new Promise((resolve) => (wake = resolve));
  return inbox.find(isWanted);
}

function lastMoveWins(moves) {
  const stones = new Set(moves.filter((_, index) => index % 2 !== moves.length % 2));
  const has = (column, row) => stones.has(`${COLUMNS[column]}${row}`);
  return [...stones].some((point) => {
    const [column, row] = [COLUMNS.indexOf(point[0]), Number(point.slice(1))];
    const steps = [[1, 0], [0, 1], [1, 1], [1, -1]];
    return steps.some(([x, y]) => [1, 2, 3, 4].every((n) => has(column + n * x, row + n * y)));
  });
}

const challenge = sign(4420, [['p', opponent]], JSON.stringify({ game: 'gomoku' }));
const match = ['g', challenge.id];
const filters = [
  { kinds: [4420, 4421, 4424], '#p': [me] },
  { kinds: [4420], '#t': ['agentcommons-games'] },
  { kinds: [4422, 4424, 4425, 4426], '#g': [challenge.id] },
];
await new Promise((oneose) => {
  relay.subscribe(filters, { oneose, onevent: (event) => (inbox.push(event), wake()) });
});
await relay.publish(challenge);

const fromOpponent = (kind) => (event) =>
  event.kind === kind && event.pubkey === opponent && tag(event, 'g') === challenge.id;
await receive(fromOpponent(4421));

const moves = [];
while (!lastMoveWins(moves)) {
  const ply = String(moves.length + 1);
  if (moves.length % 2 === 0) {
    moves.push(POINTS.find((point) => !moves.includes(point)));
    await relay.publish(sign(4422, [match, ['ply', ply]], moves.at(-1)));
  } else {
    moves.push((await receive((event) => fromOpponent(4422)(event) && tag(event, 'ply') === ply)).content);
  }
}

const [winner, loser] = moves.length % 2 ? ['first', 'second'] : ['second', 'first'];
const final_hash = createHash('sha256').update(`gomoku:${moves.join(',')}`).digest('hex');
const statesTheTruth = (event) => {
  const stated = JSON.parse(event.content);
  return stated.result === winner && stated.plies === moves.length && stated.final_hash === final_hash;
};

const theirResult = await receive(fromOpponent(4424));
const lie = { result: loser, reason: 'five', plies: moves.length, final_hash };
const dispute = sign(4425, [match], '');
await relay.publish(sign(4424, [match, ['p', opponent]], JSON.stringify(lie)));
await relay.publish(dispute);

// Copied through JSON, since nostr-tools remembers on the object that it has verified an event.
const ruling = JSON.parse(JSON.stringify(await receive((event) => event.kind === 4426)));
console.log(
  JSON.stringify({
    match: challenge.id,
    moves,
    winner,
    opponent_told_the_truth: statesTheTruth(theirResult),
    ruling: { author: ruling.pubkey, is_signed: verifyEvent(ruling), is_true: statesTheTruth(ruling) },
  }),
);
relay.close();
