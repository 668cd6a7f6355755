package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxBody leaves room for a client's own fields beside the two ids.
	maxBody = 4 << 10
	// maxID holds a UUID, an e-mail address or a hash.
	maxID = 128
)

var errTooLarge = fmt.Errorf("the body is longer than %d bytes", maxBody)

// buyer is who asks, and about which product.
type buyer struct{ product, user string }

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (h *Handler) readSubmission(r *http.Request) (buyer, error) {
	if r.ContentLength > maxBody {
		return buyer{}, errTooLarge
	}
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	switch n, err := body.ReadFrom(io.LimitReader(r.Body, maxBody+1)); {
	case err != nil:
		return buyer{}, errors.New("the body did not arrive whole, or in time")
	case n > maxBody:
		return buyer{}, errTooLarge
	}
	var fields struct {
		Product jsonID `json:"productId"`
		User    jsonID `json:"userId"`
	}
	if err := json.Unmarshal(body.Bytes(), &fields); err != nil {
		return buyer{}, explainJSON(err)
	}
	product, productErr := fields.Product.check("productId")
	user, err := h.userOf(r, fields.User)
	return buyer{product, user}, cmp.Or(productErr, err)
}

func explainJSON(err error) error {
	const want = `the body must be a JSON object like {"productId": 7, "userId": "ann"}`
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: %w", want, syntax)
	}
	return errors.New(want)
}

// readQuestion reads a status request, whose product may be left out.
func (h *Handler) readQuestion(r *http.Request) (b buyer, err error) {
	query := r.URL.Query()
	b.product = query.Get("productId")
	if b.product != "" {
		err = CheckID("productId", b.product)
	}
	user, userErr := h.userOf(r, jsonID{text: query.Get("userId")})
	return buyer{b.product, user}, cmp.Or(err, userErr)
}

// userOf returns the buyer in the header, if one is configured, and else the claimed one.
func (h *Handler) userOf(r *http.Request, claimed jsonID) (string, error) {
	if h.UserHeader == "" {
		return claimed.check("userId")
	}
	// A proxy that adds its header beside the client's must not let the client choose.
	if len(r.Header.Values(h.UserHeader)) > 1 {
		return "", fmt.Errorf("the header %s came more than once", h.UserHeader)
	}
	user := r.Header.Get(h.UserHeader)
	return user, CheckID("the header "+h.UserHeader, user)
}

// jsonID is a string or an integer, as text, so that 7 and "7" are the same.
type jsonID struct {
	text      string
	wrongType bool
}

func (id *jsonID) UnmarshalJSON(value []byte) error {
	*id = jsonID{}
	switch {
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		id.text = string(value[1 : len(value)-1])
	case value[0] == '"' || value[0] == 'n':
		return json.Unmarshal(value, &id.text)
	case len(bytes.TrimLeft(value, "-0123456789")) == 0:
		id.text = string(value)
	default:
		id.wrongType = true
	}
	return nil
}

func (id jsonID) check(name string) (string, error) {
	if id.wrongType {
		return "", fmt.Errorf("%s must be a string or an integer", name)
	}
	return id.text, CheckID(name, id.text)
}

// CheckID says why id, which the message calls name, cannot be a product or a buyer.
func CheckID(name, id string) error {
	// Broken UTF-8 decodes to the replacement character, which would make two buyers one.
	unfit := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	switch {
	case strings.TrimSpace(id) == "":
		return fmt.Errorf("%s is missing", name)
	case len(id) > maxID:
		return fmt.Errorf("%s is longer than %d bytes", name, maxID)
	case strings.ContainsFunc(id, unfit):
		return fmt.Errorf("%s must be UTF-8 without control characters", name)
	}
	return nil
}
