import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/** Runs Debezium with the properties on standard input, and prints key, tab and value. */
public final class Peer {
  private Peer() {}

  /** Runs until the process is ended. */
  public static void main(String[] arguments) throws IOException {
    Properties properties = new Properties();
    properties.load(System.in);
    PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    try (DebeziumEngine<ChangeEvent<String, String>> engine =
        DebeziumEngine.create(Json.class)
            .using(properties)
            .notifying(event -> out.println(event.key() + "\t" + event.value()))
            .build()) {
      engine.run();
    }
  }
}
