package history

import (
	"cmp"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// meanPrecision keeps a row that held one connection for one sample of a minute.
const meanPrecision = 2000

// dictionary numbers the values that a slot has had, so that each is spelt out once.
type dictionary[T comparable] struct {
	values []T
	// places is kept only while writing.
	places map[T]int
}

func (d *dictionary[T]) add(c *codec, value T) {
	if !c.reading {
		if d.places == nil {
			d.places = map[T]int{}
		}
		d.places[value] = len(d.values)
	}
	d.values = append(d.values, value)
}

// id keeps an ID as its place in the dictionary, from 1; a new one as 0 and itself.
func (c *codec) id(id *frame.ID) {
	place, known := c.ids.places[*id]
	if known {
		place++
	}
	number(c, &place)
	switch {
	case place == 0:
		number(c, id)
		c.ids.add(c, *id)
	case place < 0 || place > len(c.ids.values):
		c.data, c.failed = nil, true
	case c.reading:
		*id = c.ids.values[place-1]
	}
}

func codeProfile(c *codec, p *frame.Profile) {
	c.period(&p.Period)
	c.durations(&p.RoundTrip)
	if c.reading {
		p.Rows = c.readRows()
	} else {
		c.writeRows(p.Rows)
	}
	n := c.length(len(p.Paths))
	if c.reading && n > 0 {
		p.Paths = make([]frame.PathUse, n)
	}
	for i := range p.Paths {
		use := &p.Paths[i]
		c.id(&use.Path)
		c.counts(&use.Attempts, &use.Released)
		c.durations(&use.Hold, &use.Longest)
		c.mean(&use.Waiting)
	}
}

// mean keeps whole samples, which is what seconds have, in one byte where it can. The lowest bit says which unit follows.
func (c *codec) mean(mean *float32) {
	const perSample = meanPrecision / samplesASecond
	parts := int64(float64(*mean)*meanPrecision + 0.5)
	stored := parts<<1 | 1
	if parts%perSample == 0 {
		stored = parts / perSample << 1
	}
	number(c, &stored)
	if c.reading {
		parts = stored >> 1
		if stored&1 == 0 {
			parts *= perSample
		}
		*mean = float32(float64(parts) / meanPrecision)
	}
}

func (c *codec) rowKey(key *frame.RowKey) {
	c.id(&key.Path)
	c.id(&key.Statement)
	number(c, &key.Doing)
	if key.Doing >= frame.Activities {
		c.data, c.failed = nil, true
	}
	c.rows.add(c, *key)
}

// writeRows gives the keys that are new to the slot, then a mean for every key so far.
// One second has much the same rows as the next, so a row takes about half a byte once compressed.
func (c *codec) writeRows(rows []frame.ProfileRow) {
	fresh := slices.DeleteFunc(slices.Clone(rows), func(row frame.ProfileRow) bool {
		_, known := c.rows.places[row.RowKey]
		return known
	})
	for i := range c.length(len(fresh)) {
		c.rowKey(&fresh[i].RowKey)
	}
	means := make([]float32, len(c.rows.values))
	for _, row := range rows {
		means[c.rows.places[row.RowKey]] += row.Connections
	}
	for i := range means {
		c.mean(&means[i])
	}
}

func (c *codec) readRows() (rows []frame.ProfileRow) {
	for range c.length(0) {
		c.rowKey(new(frame.RowKey))
	}
	for _, key := range c.rows.values {
		var mean float32
		c.mean(&mean)
		if mean > 0 {
			rows = append(rows, frame.ProfileRow{RowKey: key, Connections: mean})
		}
	}
	slices.SortFunc(rows, func(a, b frame.ProfileRow) int { return cmp.Compare(b.Connections, a.Connections) })
	return rows
}
