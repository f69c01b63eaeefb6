import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.spark.sql.SparkSession;

/** Prints the records of each folder as JSON. */
public final class Read {
  private Read() {}

  /** Takes the format, and then the folders. */
  public static void main(String[] arguments) {
    SparkSession spark =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.codegen.wholeStage", "false")
            .getOrCreate();
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    String clock = "\"yyyy-MM-dd'T'HH:mm:ss.SSSSSS";
    String json =
        String.format(
            "to_json(struct(*), map('timestampFormat', %sXXX\", 'timestampNTZFormat', %1$s\"))",
            clock);
    for (String folder : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      var rows = spark.read().format(arguments[0]).load(folder).selectExpr(json).collectAsList();
      rows.forEach(row -> out.println(row.getString(0)));
    }
    spark.stop();
  }
}
