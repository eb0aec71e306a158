import java.nio.file.Files;
import java.nio.file.Path;

/** Runs a program's main once for each line of tab-separated arguments in a file, so that one JVM serves them all. */
public class Repeat {
    public static void main(String[] arguments) throws Exception {
        var main = Class.forName(arguments[0]).getMethod("main", String[].class);
        for (String line : Files.readAllLines(Path.of(arguments[1]))) {
            main.invoke(null, (Object) line.split("\t"));
        }
    }
}
