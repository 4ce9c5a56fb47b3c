package setup

import (
	"time"

	"github.com/go-hookwell/hookwell/alert"
)

func (s *Setup) addAlerts() (err error) {
	c, expectedIntervals := s.Config, map[string]time.Duration{}
	for _, name := range c.SourceNames() {
		if interval := c.Sources[name].ExpectEvery; interval != 0 {
			if c.Alerts == nil {
				return c.Errorf("sources."+name+".expect_every", "requires an alert URL: add alerts, with a url")
			}
			expectedIntervals[name] = time.Duration(interval)
		}
	}
	a := c.Alerts
	if a == nil {
		return nil
	}
	s.Alerts = &alert.Config{
		BacklogAge: time.Duration(a.BacklogAge), Unrouted: int(a.Unrouted), RefusalsFor: time.Duration(a.RefusalsFor),
		ExpectEvery: expectedIntervals, Logger: s.runtime.Logger,
	}
	if s.Alerts.URL, err = c.ReadValue(a.URL); err != nil {
		return c.Errorf("alerts.url", "%w", err)
	}
	if a.Secret != "" {
		if s.Alerts.Secret, err = c.ReadSecret(a.Secret); err != nil {
			return c.Errorf("alerts.secret", "%w", err)
		}
	}
	if err := alert.Check(*s.Alerts); err != nil {
		return c.LocateError("alerts", err)
	}
	return nil
}
