"""The one step, on a batch: predict, score, allot, read, judge, update, settle the alarms."""
