// Package message is the form of what the sale sends through a broker.
package message

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// MaxEntries keeps a message under Kafka's default of 1 MiB, whatever its ids are.
	MaxEntries = 500
	maxIDBytes = 128
)

// Orders is a message of the orders' topic: reservations of one queue, or else the
// marker that the queue's rebuild sends behind those of the last.
type Orders struct {
	store.Queue
	Entries []queue.Entry
}

// IsMarker reports whether it is the marker.
func (o Orders) IsMarker() bool { return len(o.Entries) == 0 }

type ordersJSON struct {
	Product string   `json:"productId"`
	Epoch   int64    `json:"epoch"`
	Marker  bool     `json:"marker,omitempty"`
	Users   []string `json:"users,omitempty"`
	Tickets []int64  `json:"tickets,omitempty"`
	IDs     []string `json:"entries,omitempty"`
}

func encode(key string, value any) broker.Message {
	body, _ := json.Marshal(value) // It has nothing that JSON cannot say.
	return broker.Message{Key: key, Body: body}
}

// Marker returns the marker of a queue's rebuild.
func Marker(q store.Queue) broker.Message {
	return encode(q.Product, ordersJSON{Product: q.Product, Epoch: q.Epoch, Marker: true})
}

// Reservations returns the messages that carry a queue's entries.
func Reservations(q store.Queue, entries []queue.Entry) (messages []broker.Message) {
	for page := range slices.Chunk(entries, MaxEntries) {
		m := ordersJSON{Product: q.Product, Epoch: q.Epoch, Users: make([]string, len(page)), Tickets: make([]int64, len(page)), IDs: make([]string, len(page))}
		for i, e := range page {
			m.Users[i], m.Tickets[i], m.IDs[i] = e.User, e.Ticket, e.ID
		}
		messages = append(messages, encode(q.Product, m))
	}
	return messages
}

var errNotOrders = errors.New("it is neither reservations nor a marker")

// ReadOrders takes only what Marker and Reservations write. Its error quotes nothing.
func ReadOrders(body []byte) (Orders, error) {
	var m ordersJSON
	if json.Unmarshal(body, &m) != nil {
		return Orders{}, errNotOrders
	}
	n := len(m.Users)
	whole := len(m.Tickets) == n && len(m.IDs) == n && n <= MaxEntries && m.Marker == (n == 0)
	if !whole || !isID(m.Product) || m.Epoch <= 0 {
		return Orders{}, errNotOrders
	}
	o := Orders{Queue: store.Queue{Product: m.Product, Epoch: m.Epoch}, Entries: make([]queue.Entry, n)}
	for i, user := range m.Users {
		if !isID(user) || m.Tickets[i] <= 0 || !queue.IsEntryID(m.IDs[i]) {
			return Orders{}, errNotOrders
		}
		o.Entries[i] = queue.Entry{ID: m.IDs[i], User: user, Ticket: m.Tickets[i]}
	}
	return o, nil
}

func isID(id string) bool { return id != "" && len(id) <= maxIDBytes && !strings.Contains(id, "\x00") }
