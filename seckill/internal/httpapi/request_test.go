package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"
)

func read(body string) (buyer, error) {
	return new(Handler).readSubmission(httptest.NewRequest(http.MethodPost, submitPath, strings.NewReader(body)))
}

var goodBodies = map[string]buyer{
	`{"productId": 7, "userId": "7"}`:                            {"7", "7"},
	"\r\n{ \"userId\" : -3 ,\t\"productId\":\"é\" }\r\n":         {"é", "-3"},
	`{"ProductID": "\u00e9\"", "userid": 123456789012345678901}`: {`é"`, "123456789012345678901"},
	`{"productId": 1, "userId": 2, "cart": [{"userId": 3}]}`:     {"1", "2"},
}

var badBodies = map[string]string{
	``:                                     "JSON object",
	`productId=7&userId=1`:                 "invalid character",
	`[7, 1]`:                               "JSON object",
	`{"productId": 7, "userId": 1} {}`:     "after top-level value",
	`null`:                                 "productId is missing",
	`{"productId": 7}`:                     "userId is missing",
	`{"productId": 7, "userId": null}`:     "userId is missing",
	`{"productId": 7, "userId": " "}`:      "userId is missing",
	`{"productId": 7.5, "userId": 1}`:      "productId must be a string or an integer",
	`{"productId": 7, "userId": 1e3}`:      "userId must be a string or an integer",
	`{"productId": 7, "userId": true}`:     "userId must be a string or an integer",
	`{"productId": 7, "userId": [1]}`:      "userId must be a string or an integer",
	`{"productId": 7, "userId": "\u0000"}`: "control characters",
	`{"productId": 7, "userId": "\ud800"}`: "UTF-8",

	"{\"productId\": 7, \"userId\": \"\xff\"}":                         "UTF-8",
	`{"productId": 7, "userId": ` + strings.Repeat("1", maxID+1) + `}`: "longer than 128 bytes",
	strings.Repeat("[", maxBody+1):                                     "longer than 4096 bytes",
}

func TestABodyGivesItsIdsOrNamesItsFault(t *testing.T) {
	for body, want := range goodBodies {
		if got, err := read(body); got != want || err != nil {
			t.Errorf("%q: %+v, %v", body, got, err)
		}
	}
	for body, want := range badBodies {
		if _, err := read(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v, want %q", body, err, want)
		}
	}
}

// Whatever is accepted must be what a plain decoder reads, and fit for PostgreSQL.
func FuzzSubmission(f *testing.F) {
	for body := range goodBodies {
		f.Add(body)
	}
	for body := range badBodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, err := read(body)
		if err != nil {
			return
		}
		var plain struct{ ProductID, UserID any }
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&plain); err != nil || got != (buyer{fmt.Sprint(plain.ProductID), fmt.Sprint(plain.UserID)}) {
			t.Fatalf("read %+v, and a plain decoder %+v, %v", got, plain, err)
		}
		for _, id := range []string{got.product, got.user} {
			if id == "" || len(id) > maxID || !utf8.ValidString(id) || strings.ContainsRune(id, 0) {
				t.Fatalf("accepted the id %q", id)
			}
		}
	})
}
