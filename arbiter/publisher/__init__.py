"""Signing rulings and getting them to the relays. This is the only process that holds the secret key.

publisher     the loop that gives each free slot to what needs it most
ruling_queue  which due ruling is next
case          a match, judged afresh from everything stored
readiness     whether the record is complete enough to rule
deliveries    signed rulings, until every relay has answered
relay_sender  one relay's connection and its 3 s spacing
notices       the profile and the leaderboards, in slots that no ruling needs
"""
