/** Compiled code, garbage, a child process, and the faults that the JVM handles by signal. */
public class Work {
    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static int catchFaults() {
        int caught = 0;
        for (int i = 0; i < 300_000; i++) {
            int[] garbage = i % 10_000 == 0 ? null : new int[200];
            try {
                caught += garbage[0];
                if (i == 1) {
                    recurse(0);
                }
            } catch (NullPointerException | StackOverflowError fault) {
                caught++;
            }
        }
        return caught;
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> System.out.println(catchFaults()));
        worker.start();
        long result = fibonacci(39);
        worker.join();
        System.gc();
        System.out.println(result);
        System.out.println(new ProcessBuilder("echo", "child").inheritIO().start().waitFor());
    }
}
