"""The stateful middle: the SQL store, the queue, and the jobs that turn events into verdicts."""
