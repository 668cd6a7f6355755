package poolwatch.agent;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Reaches into libraries by name, since the agent is compiled against none of them. */
final class Members {
    private static final ClassValue<Map<String, Field>> FIELDS =
            new ClassValue<>() {
                @Override
                protected Map<String, Field> computeValue(Class<?> type) {
                    return new ConcurrentHashMap<>();
                }
            };

    private Members() {}

    static Object field(Object of, String name) throws ReflectiveOperationException {
        Map<String, Field> fields = FIELDS.get(of.getClass());
        if (!fields.containsKey(name)) {
            fields.put(name, find(of.getClass(), name));
        }
        return fields.get(name).get(of);
    }

    private static Field find(Class<?> type, String name) throws NoSuchFieldException {
        for (; type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        throw new NoSuchFieldException(name);
    }

    static Object call(Object of, String name) throws ReflectiveOperationException {
        return of.getClass().getMethod(name).invoke(of);
    }

    static void call(Object of, String name, int value) throws ReflectiveOperationException {
        of.getClass().getMethod(name, int.class).invoke(of, value);
    }

    static int count(Object of, String getter) throws ReflectiveOperationException {
        return (Integer) call(of, getter);
    }

    /** Reads a timer in milliseconds, and returns nanoseconds. One that is off is 0. */
    static long timer(Object of, String getter) throws ReflectiveOperationException {
        return TimeUnit.MILLISECONDS.toNanos(Math.max(0, (Long) call(of, getter)));
    }

    static Method declared(Object of, String name) throws NoSuchMethodException {
        for (Method method : of.getClass().getDeclaredMethods()) {
            if (method.getName().equals(name)) {
                method.setAccessible(true);
                return method;
            }
        }
        throw new NoSuchMethodException(name);
    }
}
