package shop;

import org.springframework.stereotype.Component;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Stands for another company's service, on a slow day. */
@Component
class Payments {
    void call() {
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
    }
}
