/** Spends its time in one method that the JVM compiles. */
public class Spin {
    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int round = 0; round < 40; round++) {
            sum += fibonacci(33);
        }
        System.out.println(ProcessHandle.current().pid() + " " + sum);
    }
}
