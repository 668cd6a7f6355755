package message_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

func TestReservationsComeBackAsTheyWereSent(t *testing.T) {
	id := rapid.StringN(1, 32, 128).Filter(func(s string) bool { return !strings.Contains(s, "\x00") })
	rapid.Check(t, func(t *rapid.T) {
		q := store.Queue{Product: id.Draw(t, "product"), Epoch: rapid.Int64Min(1).Draw(t, "epoch")}
		user, sent := id.Draw(t, "user"), make([]queue.Entry, rapid.IntRange(1, queue.BatchSize).Draw(t, "entries"))
		for i := range sent {
			sent[i] = queue.Entry{ID: fmt.Sprint("1-", i), User: user, Ticket: int64(i + 1)}
		}
		var got []queue.Entry
		for _, m := range append(message.Reservations(q, sent), message.Marker(q)) {
			orders, err := message.ReadOrders(m.Body)
			if err != nil || orders.Queue != q || m.Key != q.Product || orders.IsMarker() != (len(got) == len(sent)) {
				t.Fatalf("%s: %+v, %v", m.Body, orders, err)
			}
			got = append(got, orders.Entries...)
		}
		if !slices.Equal(got, sent) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestAMessageThatLacksItsEntriesIsNoMarker(t *testing.T) {
	for _, body := range []string{
		`{"productId": "7", "epoch": 1}`,
		`{"productId": "7", "epoch": 1, "marker": true, "users": ["a"], "tickets": [1], "entries": ["1-1"]}`,
		`{"productId": "7", "epoch": 1, "users": ["a"], "tickets": [1], "entries": ["+"]}`,
		`{"productId": "7", "marker": true}`,
	} {
		if orders, err := message.ReadOrders([]byte(body)); err == nil {
			t.Errorf("%s reads as %+v", body, orders)
		}
	}
}

func TestTheLargestMessageFitsKafkasDefault(t *testing.T) {
	widest := strings.Repeat("<", 128)
	row := store.Results{Product: widest, Status: broker.Refunded}
	for range queue.BatchSize {
		row.IDs, row.Users, row.Reasons = append(row.IDs, 1<<62), append(row.Users, widest), append(row.Reasons, strings.Repeat("x", 100))
	}
	messages, count := message.Results([]store.Results{row})
	if count != queue.BatchSize || len(messages[0].Body) > 1_000_000 {
		t.Errorf("%d results, of which the first message takes %d bytes", count, len(messages[0].Body))
	}
}
