package shop;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

import java.sql.SQLException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

import javax.sql.DataSource;

@RestController
class Routes {
    private final Database database;
    private final DataSource pool;
    private final Orders orders;
    private final Products products;
    private final Payments payments;
    private final Executor batch = Executors.newFixedThreadPool(200);

    Routes(
            Database database,
            DataSource pool,
            Orders orders,
            Products products,
            Payments payments) {
        this.database = database;
        this.pool = pool;
        this.orders = orders;
        this.products = products;
        this.payments = payments;
    }

    /** Sound, until more callers come than the pool can serve. */
    @GetMapping("/products")
    void listProducts() {
        database.query("catalogue", 0.1);
    }

    @PostMapping("/orders")
    void placeOrder() {
        orders.place();
    }

    @PostMapping("/refunds")
    void refund() {
        orders.refund();
    }

    /** The mistake: open-in-view keeps the query's connection until the answer is sent. */
    @GetMapping("/invoices/{id}")
    void renderInvoice(@PathVariable long id) {
        products.findById(id);
        payments.call();
    }

    /** The mistake: a query that lacks its index. */
    @GetMapping("/reports")
    void report() {
        database.query("yearly_sales", 1);
    }

    /** The mistake: nobody closes the connection. */
    @GetMapping("/exports")
    void export() throws SQLException {
        pool.getConnection().createStatement().execute("select 1");
    }

    /** Work that goes on outside any request, and so has no route. */
    @PostMapping("/settlements")
    void queueSettlement() {
        batch.execute(this::settle);
    }

    private void settle() {
        database.query("settlement", 0.1);
    }
}
