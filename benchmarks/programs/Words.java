import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** Counts strings, so that the time goes to code that is compiled as it runs. */
public class Words {
    public static void main(String[] arguments) {
        Map<String, Integer> counts = new HashMap<>();
        int total = Integer.parseInt(arguments[0]);
        int seed = 1;
        for (int i = 0; i < total; i++) {
            seed = seed * 1103515245 + 12345;
            counts.merge(Integer.toString((seed >>> 1) % 50000, 36), 1, Integer::sum);
        }
        System.out.println(Collections.max(counts.values()));
    }
}
