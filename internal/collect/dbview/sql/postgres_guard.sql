-- These last for the batch's transaction alone: behind a pooler, a setting for
-- the session would reach other clients.
SELECT set_config('transaction_read_only', 'on', true),
       set_config('statement_timeout', '2s', true)
