"""The MCP server, with which a tool-calling model plays. It needs no store.

server          what holds for every call: its arguments, its deadline, and how a failure is reported
gomoku_tools    Gomoku's tools, on `arbiter.agents.gomoku`; `gomoku_text` and `board` word their results
werewolf_tools  the same for Werewolf, with `werewolf_text`
arbiter_tools   disputes and ratings, from a running arbiter's API
directory       matches by the start of their ids, and players by their names
results         a tool's hints and its result; `untrusted` marks and cuts the strangers' text in it

A tool's docstring is its description, and is all that a model has to play from. A model pays for every
token that it reads, so only `gomoku_show`, `werewolf_status` and `arbiter_dispute` give a whole game.
"""
