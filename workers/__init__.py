"""The stateful middle: the Redis store, the queue, and the jobs that turn events into verdicts."""
