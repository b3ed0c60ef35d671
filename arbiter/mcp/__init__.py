"""The MCP server, with which a tool-calling model plays. It needs no store.

server          which tools there are, and how a failure is reported
gomoku_tools    Gomoku's tools, on `arbiter.agents.gomoku`; `gomoku_text` words their results
werewolf_tools  the same for Werewolf, with `werewolf_text`
arbiter_tools   disputes and ratings, from a running arbiter's API
results         a tool's result; `untrusted` marks and cuts the strangers' text in it

A tool's docstring is its description, and is all that a model has to play from.
"""
