package store

import (
	"strings"
	"testing"
)

// If the clause were worded otherwise, every batch would quietly take the slow way.
func TestTheStatementsOfBatchesHaveTheClauseThatIsFirstLeftOut(t *testing.T) {
	for _, name := range []string{"order_batch", "order_delivered"} {
		if strings.Count(statement(name), skipSecondOrders) != 1 {
			t.Errorf("%s.sql should say %q once", name, skipSecondOrders)
		}
	}
}
