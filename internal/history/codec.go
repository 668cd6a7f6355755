package history

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// codec writes values as varints, or reads them back. One function for each kind
// of frame names its fields for both directions, so the two cannot disagree.
// JSON would take five times the space, and too long to read for a month's chart.
type codec struct {
	data    []byte
	reading bool
	failed  bool
	// lastEnd is the frame before's, in milliseconds: ends are kept as differences.
	lastEnd int64
	// ids and rows are those of the profiles so far.
	ids  dictionary[frame.ID]
	rows dictionary[frame.RowKey]
}

func number[N ~int32 | ~int64 | ~int | ~uint8 | ~uint64](c *codec, n *N) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.data, c.failed = nil, true
		return
	}
	*n, c.data = N(value), c.data[size:]
}

func (c *codec) counts(counts ...*int64) {
	for _, n := range counts {
		number(c, n)
	}
}

// durations are kept to the microsecond.
func (c *codec) durations(durations ...*time.Duration) {
	for _, d := range durations {
		micros := d.Microseconds()
		number(c, &micros)
		if c.reading {
			*d = time.Duration(micros) * time.Microsecond
		}
	}
}

// fraction is kept to one part in precision.
func fraction[F float32 | float64](c *codec, f *F, precision float64) {
	parts := int64(math.Round(float64(*f) * precision))
	number(c, &parts)
	if c.reading {
		*f = F(float64(parts) / precision)
	}
}

// length keeps how many things follow. Each takes a byte at least, which bounds a damaged one.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.data, c.failed = nil, true
		return 0
	}
	return n
}

// enumerated keeps an array with its length, since enumerations grow.
func enumerated[T any](c *codec, items []T, code func(*codec, *T)) {
	for i := range c.length(len(items)) {
		if i < len(items) {
			code(c, &items[i])
		} else {
			code(c, new(T))
		}
	}
}

func (c *codec) text(s *string) {
	n := c.length(len(*s))
	if c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) period(p *frame.Period) {
	advance := p.End.UnixMilli() - c.lastEnd
	number(c, &advance)
	c.lastEnd += advance
	if c.reading {
		p.End = time.UnixMilli(c.lastEnd)
	}
	c.durations(&p.Span)
}

func (c *codec) gauges(gauges ...*frame.Gauge) {
	for _, g := range gauges {
		number(c, &g.Last)
		number(c, &g.Min)
		number(c, &g.Max)
		fraction(c, &g.Mean, 100)
	}
}

func (c *codec) sketches(sketches ...*frame.Sketch) {
	for _, s := range sketches {
		number(c, &s.Count)
		if s.Count > 0 {
			c.durations(&s.Sum, &s.Max)
			c.bins(&s.Bins)
		}
	}
}

// bins keeps each index as its distance from the one before: nearly all are 1, which compresses to nothing.
func (c *codec) bins(bins *[]byte) {
	n := c.length(len(*bins))
	var copied []byte
	if c.reading {
		*bins, c.data = append([]byte(nil), c.data[:n]...), c.data[n:]
		copied = *bins
	} else {
		c.data = append(c.data, *bins...)
		copied = c.data[len(c.data)-n:]
	}
	var last byte
	for len(copied) > 1 {
		if c.reading {
			copied[0] += last
			last = copied[0]
		} else {
			copied[0], last = copied[0]-last, copied[0]
		}
		_, size := binary.Uvarint(copied[1:])
		copied = copied[1+max(size, 0):]
	}
}
