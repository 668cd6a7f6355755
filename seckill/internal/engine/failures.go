package engine

// What a buyer is told of an order that failed. The database's own reason is for
// operators, who have it in the log and on the dead letter.
const (
	failedAndHeld     = "the shop could not record your order; the unit is held for you until someone has looked into it"
	failedAndReleased = "the shop could not record your order; no unit is held for you, and you may try again"
)
