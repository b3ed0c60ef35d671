// What a rival arbiter would write with nostr-tools, for the benchmarks: node rival.mjs RELAY js|wasm|floor [BITS [keep-date]]
// On a dispute it fetches the match, verifies every event, replays it, waits until a ruling is due, and signs.
// It never backdates. With BITS it mines by nostr-tools' own NIP-13 miner, which moves the date on with the clock
// unless it is told to keep it. `floor` only signs.
import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import WebSocket from 'ws'
import { AbstractRelay } from 'nostr-tools/abstract-relay'
import { minePow } from 'nostr-tools/nip13'
import * as pure from 'nostr-tools/pure'
import * as wasm from 'nostr-tools/wasm'
import { initNostrWasm } from 'nostr-wasm'

const DAY_S = 86_400
const [url, mode, bits, keepsDate] = process.argv.slice(2)
const tools = mode === 'js' ? pure : wasm
if (tools === wasm) wasm.setNostrWasm(await initNostrWasm())

const key = pure.generateSecretKey()
const pubkey = pure.getPublicKey(key)
const verifyEvent = mode === 'floor' ? () => true : tools.verifyEvent
const relay = await AbstractRelay.connect(url, { verifyEvent, websocketImplementation: WebSocket })
const tag = (event, name) => event.tags.find(([key]) => key === name)?.[1]

function fetchMatch(id) {
  return new Promise((resolve) => {
    const events = []
    const subscription = relay.subscribe([{ ids: [id] }, { kinds: [4421, 4422], '#g': [id] }], {
      onevent: (event) => events.push(event),
      oneose: () => (resolve(events), subscription.close()),
    })
  })
}

function makesFive(stones, point) {
  const [x, y] = [point.charCodeAt(0), Number(point.slice(1))]
  const run = (dx, dy, n = 1) => (stones.has(String.fromCharCode(x + n * dx) + (y + n * dy)) ? run(dx, dy, n + 1) : n - 1)
  return [[1, 0], [0, 1], [1, 1], [1, -1]].some(([dx, dy]) => run(dx, dy) + run(-dx, -dy) >= 4)
}

function replay(events) {
  events.sort((a, b) => a.created_at - b.created_at)
  const players = [4420, 4421].map((kind) => events.find((event) => event.kind === kind).pubkey)
  const [moves, stones] = [[], [new Set(), new Set()]]
  for (const event of events) {
    const side = moves.length % 2
    if (event.pubkey !== players[side] || Number(tag(event, 'ply')) !== moves.length + 1) continue
    moves.push(event.content)
    if (makesFive(stones[side].add(event.content), event.content)) {
      const final_hash = createHash('sha256').update(`gomoku:${moves.join(',')}`).digest('hex')
      return { result: side ? 'second' : 'first', reason: 'five', plies: moves.length, final_hash }
    }
  }
}

relay.subscribe([{ kinds: [4425], limit: 0 }], {
  async onevent(dispute) {
    const id = tag(dispute, 'g')
    const events = mode === 'floor' ? [] : await fetchMatch(id)
    const content = JSON.stringify(mode === 'floor' ? { result: 'draw' } : replay(events))
    const dueMs = 1000 * Math.max(dispute.created_at, ...events.map((event) => event.created_at + DAY_S))
    while (Date.now() < dueMs) await sleep(dueMs - Date.now())
    const created_at = Math.floor(Date.now() / 1000)
    const ruling = { kind: 4426, created_at, tags: [['g', id]], content }
    if (bits) minePow(Object.assign(ruling, { pubkey }), Number(bits), { keepCreatedAt: Boolean(keepsDate) })
    await relay.publish(tools.finalizeEvent(ruling, key))
  },
  oneose: () => console.log('ready'),
})
