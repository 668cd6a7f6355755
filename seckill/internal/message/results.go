package message

import (
	"slices"
	"strconv"

	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

var resultPrefixes = map[string]string{broker.Completed: "order-", broker.Failed: "failure-", broker.Refunded: "refund-"}

// Results returns the messages for rows of the outbox, and counts the results in them.
func Results(rows []store.Results) (messages []broker.Message, count int) {
	byProduct := map[string][]broker.Result{}
	for _, row := range rows {
		results, prefix := slices.Grow(byProduct[row.Product], len(row.IDs)), resultPrefixes[row.Status]
		for i, id := range row.IDs {
			r := broker.Result{ID: prefix + strconv.FormatInt(id, 10), Status: row.Status, ProductID: row.Product, UserID: row.Users[i], At: row.At.UTC()}
			if row.Status == broker.Completed {
				r.OrderID = r.ID[len(prefix):]
			} else {
				r.Reason = row.Reasons[i]
			}
			results = append(results, r)
		}
		byProduct[row.Product] = results
		count += len(row.IDs)
	}
	for product, results := range byProduct {
		for page := range slices.Chunk(results, MaxEntries) {
			messages = append(messages, encode(product, page))
		}
	}
	return messages, count
}
