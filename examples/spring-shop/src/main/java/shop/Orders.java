package shop;

import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Orders {
    private final Database database;
    private final Payments payments;
    private final Audit audit;

    Orders(Database database, Payments payments, Audit audit) {
        this.database = database;
        this.payments = payments;
        this.audit = audit;
    }

    /** The mistake: a remote call inside the transaction. */
    @Transactional
    public void place() {
        database.query("new_order", 0.005);
        payments.call();
    }

    /** The mistake: the audit needs a second connection while this keeps the first. */
    @Transactional
    public void refund() {
        database.query("refunded_order", 0.1);
        audit.record();
    }
}
