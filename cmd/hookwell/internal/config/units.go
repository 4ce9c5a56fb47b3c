package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/go-hookwell/hookwell/inbox"
)

// Duration is a positive duration such as 30s, 1h30m or 7d. Zero means that none was given.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	s, scale := strings.ReplaceAll(string(text), " ", ""), time.Duration(1)
	if days, ok := strings.CutSuffix(s, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		s, scale = days+"h", 24
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed <= 0 || parsed > math.MaxInt64/scale {
		return errors.New("must be a positive duration with its unit, such as 500ms, 30s, 5m, 6h or 30d")
	}
	*d = Duration(parsed * scale)
	return nil
}

// RetentionPeriod is a [Duration] or "forever".
type RetentionPeriod time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *RetentionPeriod) UnmarshalText(text []byte) error {
	if string(text) == "forever" {
		*k = RetentionPeriod(inbox.Forever)
	} else if (*Duration)(k).UnmarshalText(text) != nil {
		return errors.New("must be a positive duration, such as 12h or 30d, or forever")
	}
	return nil
}

// Count is a positive integer. Zero means that none was given.
type Count int

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 32)
	if err != nil || n < 1 {
		return errors.New("must be an integer >= 1, in digits only")
	}
	*c = Count(n)
	return nil
}

// Size is a number of bytes such as 512KiB or 2MB.
type Size int64

// The parser drops commas, which would make 1,5MiB ten times what was meant.
var sizePattern = regexp.MustCompile(`^(\d+|\d+(\.\d{1,2})? ?[A-Za-z]+)$`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || !sizePattern.Match(text) || n == 0 || n > 512<<20 {
		return errors.New("must be a size up to 512MiB, such as 65536, 512KiB or 1.5MiB")
	}
	*s = Size(n)
	return nil
}

// Rate is a rate limit such as 50/s, 100/m or 5/10s.
type Rate inbox.Rate

var periodsByUnit = map[string]string{
	"s": "1s", "sec": "1s", "second": "1s", "m": "1m", "min": "1m", "minute": "1m", "h": "1h", "hour": "1h", "d": "1d", "day": "1d",
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Rate) UnmarshalText(text []byte) error {
	n, period, _ := strings.Cut(string(text), "/")
	period = strings.TrimSpace(period)
	if duration, ok := periodsByUnit[period]; ok {
		period = duration
	}
	if (*Count)(&r.N).UnmarshalText([]byte(strings.TrimSpace(n))) != nil || (*Duration)(&r.Per).UnmarshalText([]byte(period)) != nil {
		return errors.New("must be an integer count per period, such as 50/s, 100/m or 5/10s")
	}
	return nil
}

// Command is a program and its arguments.
type Command []string

// Env is a command's variables, or a list of the names of those to inherit from the server.
type Env map[string]Value
