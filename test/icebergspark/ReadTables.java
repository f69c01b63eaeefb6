import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.spark.SparkSchemaUtil;
import org.apache.spark.sql.SparkSession;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Prints the columns and the rows of each Iceberg table as a line of JSON. */
public final class ReadTables {
  private ReadTables() {}

  /** Takes the folders of the tables. */
  public static void main(String[] folders) throws IOException {
    SparkSession spark =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.datetime.java8API.enabled", "true")
            .config("spark.sql.catalog.default_iceberg", "org.apache.iceberg.spark.SparkCatalog")
            .config("spark.sql.catalog.default_iceberg.type", "hadoop")
            .config("spark.sql.catalog.default_iceberg.warehouse", folders[0] + "/../..")
            .getOrCreate();
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String folder : folders) {
      var table = spark.read().format("iceberg").load(folder);
      var columns =
          SparkSchemaUtil.convert(table.schema()).columns().stream()
              .map(field -> Map.of("name", field.name(), "type", field.type().toString()))
              .toList();
      List<Object> rows = table.collectAsList().stream().map(row -> spell(row.toSeq())).toList();
      out.println(new ObjectMapper().writeValueAsString(Map.of("columns", columns, "rows", rows)));
    }
    spark.stop();
  }

  private static Object spell(Object value) {
    if (value instanceof Seq<?> items) {
      return CollectionConverters.asJava(items).stream().map(ReadTables::spell).toList();
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof Float number) {
      return Double.toString(number.doubleValue());
    } else if (value instanceof LocalDateTime moment) {
      return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(moment);
    }
    return value == null ? null : value.toString();
  }
}
