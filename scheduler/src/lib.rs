//! Turns file events, ticks and cron times into jobs, and keeps workers running.
