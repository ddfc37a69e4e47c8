package simulate

import "github.com/allot/allot/events"

// maxSamples bounds a timeline, however long the run.
const maxSamples = 400

// gauge tracks an amount over time.
type gauge struct {
	level, peak int64
	since       events.Time
	area        float64 // the integral of level over time, up to since
}

func (g *gauge) add(now events.Time, change int64) {
	g.area, g.since = g.areaAt(now), now
	g.level += change
	g.peak = max(g.peak, g.level)
}

func (g *gauge) areaAt(now events.Time) float64 {
	return g.area + float64(g.level)*float64(now-g.since)
}

// gauges has a gauge for each resource.
type gauges map[string]*gauge

func (g gauges) add(now events.Time, amounts events.Resources, sign int64) {
	for name, amount := range amounts {
		if g[name] == nil {
			g[name] = &gauge{}
		}
		g[name].add(now, sign*int64(amount))
	}
}

func (g gauges) areasAt(now events.Time) map[string]float64 {
	areas := make(map[string]float64, len(g))
	for name, one := range g {
		areas[name] = one.areaAt(now)
	}
	return areas
}

// reading is the areas of the cluster's gauges at one moment. The difference of two readings gives the means between them.
type reading struct {
	at             events.Time
	used, capacity map[string]float64
	waiting        float64
}

// readings are evenly spaced in time. When there are too many, every other one is dropped.
type readings struct {
	all []reading
	gap events.Time
}

func (r *readings) next() events.Time { return r.all[len(r.all)-1].at + r.gap }

func (r *readings) add(latest reading) {
	r.all = append(r.all, latest)
	if len(r.all) <= maxSamples {
		return
	}
	for i := range maxSamples/2 + 1 {
		r.all[i] = r.all[2*i]
	}
	r.all, r.gap = r.all[:maxSamples/2+1], 2*r.gap
}
