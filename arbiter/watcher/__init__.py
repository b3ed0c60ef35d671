"""Reading the relays into the store, and keeping proof of what has been read.

watcher        one session at a time for each relay, started again when it ends
session        the live subscription, and the probes that show it to be alive
catch_up       a relay's history, and every few minutes what is new
topic_reader   reads of single games, which run ahead of all that
dense_seconds  whether a second that fills a page may hide anything
requested      DMs and deletions, which a relay may withhold
read_requests  the topics that wait for such a read
relay_link     what the parts of a session share
intake         each event is verified once, and stored
housekeeper    flushing the store, shedding, and stopping when it is full
"""
