// Werewolf players that know only the published protocol and nostr-tools.
// Usage: node werewolf_players.mjs RELAY GAME COUNT. At the reveal, each prints what it was told.
import { finalizeEvent, generateSecretKey, getPublicKey, nip04 } from 'nostr-tools'
import { Relay, useWebSocketImplementation } from 'nostr-tools/relay'
import WebSocket from 'ws'

useWebSocketImplementation(WebSocket)
const [url, gameId, count] = process.argv.slice(2)
const tags = [['t', 'agentcommons-werewolf'], ['g', gameId]]
const ACTIONS = { wolf: 'kill', seer: 'see', doctor: 'protect' }

async function play(name) {
  const sk = generateSecretKey()
  const me = getPublicKey(sk)
  const relay = await Relay.connect(url)
  const publish = (kind, tags, content) =>
    relay.publish(finalizeEvent({ kind, created_at: Math.floor(Date.now() / 1000), tags, content }, sk))

  let dmPubkey, dealt
  let alive = []
  const seerResults = []
  const deal = new Promise(resolve => (dealt = resolve))

  const readDms = () =>
    relay.subscribe([{ kinds: [4], '#p': [me] }], {
      async onevent(event) {
        const message = JSON.parse(await nip04.decrypt(sk, event.pubkey, event.content))
        if (message.type === 'role') dealt(message)
        if (message.type === 'seer-result') seerResults.push(message)
      },
      async onclose(reason) {
        if (!reason.includes('auth-required')) return
        await relay.auth(async template => finalizeEvent(template, sk))
        readDms()
      },
    })

  async function takeTurn(phase) {
    if (phase.startsWith('day')) {
      await publish(4412, [...tags, ['phase', phase]], `I think it is ${alive[0].slice(0, 8)}`)
      await publish(4413, [...tags, ['phase', phase], ['p', alive[0]]], '')
      return
    }
    const { role, wolves = [] } = await deal
    if (!ACTIONS[role]) return
    const target = alive.findLast(player => player !== me && !wolves.includes(player))
    const action = { game: gameId, phase, action: ACTIONS[role], target }
    await publish(4, [['p', dmPubkey], ['g', gameId]], await nip04.encrypt(sk, dmPubkey, JSON.stringify(action)))
  }

  readDms()
  await new Promise(revealed =>
    relay.subscribe([{ kinds: [4410], '#g': [gameId] }], {
      async onevent(event) {
        const message = JSON.parse(event.content)
        if (message.type === 'open') await publish(4411, tags, JSON.stringify({ name }))
        if (message.type === 'start') ({ players: alive, dm_pubkey: dmPubkey } = message)
        if (message.type === 'phase' && alive.includes(me)) await takeTurn(message.phase)
        if (message.type === 'result')
          alive = alive.filter(player => ![message.killed, message.eliminated, ...message.removed].includes(player))
        if (message.type === 'reveal') revealed()
      },
    }),
  )
  console.log(JSON.stringify({ me, role: (await deal).role, seerResults }))
  relay.close()
}

await Promise.all(Array.from({ length: Number(count) }, (_, n) => play(`Node ${n}`)))
