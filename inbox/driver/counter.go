package driver

import "time"

// SplitBySpan returns the counters that c.Count occurrences at c.Last add to: those
// of their minute, of their hour and of all time.
func (c Counter) SplitBySpan() [3]Counter {
	minute, hour, total := c, c, c
	minute.Span, minute.Start, minute.Retention = time.Minute, c.Last.Truncate(time.Minute), 25*time.Hour
	hour.Span, hour.Start, hour.Retention = time.Hour, c.Last.Truncate(time.Hour), 31*24*time.Hour
	total.Span, total.Start, total.Retention = 0, time.Unix(0, 0), 0
	return [...]Counter{minute, hour, total}
}
