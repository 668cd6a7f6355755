package view

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report/palette"
	"github.com/poolwatch/poolwatch/internal/words"
)

// booksRow is one product in the table of books.
type booksRow struct {
	frame.Books
	// confirmed is set if its figures are current, or final.
	confirmed    bool
	phase, audit chip
}

// chip is a state, with a few words on it.
type chip struct {
	word  string
	color palette.Color
	note  string
}

// booksRows has the products that instances follow, and then the sales that are over.
func (s sale) booksRows() (rows []booksRow) {
	for _, b := range s.Books {
		confirmed := b.Blind == "" && !s.stale()
		rows = append(rows, booksRow{b, confirmed, s.phaseChip(b), s.auditChip(b, confirmed)})
	}
	for _, b := range s.Final {
		phase := s.phaseChip(b)
		phase.note += ", final"
		rows = append(rows, booksRow{b, true, phase, s.auditChip(b, true)})
	}
	return rows
}

func (s sale) phaseChip(b frame.Books) chip {
	switch phase := b.Phase(s.now); {
	case phase == frame.PhaseUpcoming:
		return chip{"upcoming", palette.Active, "starts in " + sayAge(b.StartsAt.Sub(s.now))}
	case phase == frame.PhaseEnded:
		return chip{"ended", palette.Unknown, sayAge(s.now.Sub(b.EndsAt)) + " ago"}
	case phase == frame.PhaseSoldOut:
		return chip{"sold out", palette.Total, s.sayEnd(b)}
	case s.Products == 0:
		// A feed that does not count its products gives no times either.
		return chip{unknown, palette.Unknown, ""}
	default:
		return chip{"on sale", palette.OK, s.sayEnd(b)}
	}
}

func (s sale) sayEnd(b frame.Books) string {
	if b.EndsAt.IsZero() {
		return ""
	}
	return "ends in " + sayAge(b.EndsAt.Sub(s.now))
}

func (s sale) auditChip(b frame.Books, confirmed bool) chip {
	var age string
	if !b.Audited.IsZero() {
		age = sayAge(s.now.Sub(b.Audited)) + " ago"
	}
	switch {
	case b.Disagreements > 0:
		return chip{"unbalanced", palette.Exhausted, age}
	case !confirmed:
		return chip{"last known", palette.Stale, age}
	case b.Audited.IsZero():
		return chip{"not yet", palette.Unknown, ""}
	default:
		return chip{"balanced", palette.OK, age}
	}
}

// unlisted says which products the table may lack, if any.
func (s sale) unlisted() (text string) {
	if s.Products > len(s.Books) {
		text = fmt.Sprintf("This lists %d of %s, those in trouble first. All are audited. ", len(s.Books), words.Count(s.Products, "product"))
	} else if s.Products == 0 && len(s.Books) == frame.MaxBooks {
		text = fmt.Sprintf("This lists %d products, those in trouble first, and there may be more. ", frame.MaxBooks)
	}
	if len(s.Final) == frame.MaxBooks {
		text += fmt.Sprintf("Final books are listed for the last %d sales. ", frame.MaxBooks)
	}
	return text
}

func (s sale) booksFigure() figure {
	f := figure{label: "books", value: "✓ balanced"}
	oldest, unaudited, unbalanced := s.now, len(s.Books)+len(s.Final) == 0, false
	unconfirmed := len(s.Books) == 0 && s.unseen != ""
	for _, row := range s.booksRows() {
		unconfirmed = unconfirmed || !row.confirmed
		unaudited = unaudited || row.Audited.IsZero()
		unbalanced = unbalanced || row.Disagreements > 0
	}
	for _, b := range s.Books {
		oldest = frame.Earlier(oldest, b.Audited)
	}
	f.note = s.sayAudited(oldest)
	switch {
	case unbalanced:
		f.value, f.bad = "✕ unbalanced", true
	case unconfirmed:
		f.value, f.note = unknown, "cannot be confirmed"
	case unaudited:
		f.value, f.note = "not audited", words.Count(max(s.Products, len(s.Books)), "product")
	}
	return f
}

func (s sale) sayAudited(oldest time.Time) string {
	if len(s.Books) == 0 {
		return "every sale is over"
	}
	return "audited " + sayAge(s.now.Sub(oldest)) + " ago"
}
