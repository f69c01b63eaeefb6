import io.apicurio.registry.utils.converter.AvroConverter;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.debezium.converters.CloudEventsConverter;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.ChangeEventFormat;
import io.debezium.transforms.ByLogicalTableRouter;
import io.debezium.transforms.ExtractNewRecordState;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;
import org.apache.kafka.connect.storage.StringConverter;
import org.apache.kafka.connect.transforms.Transformation;

/**
 * Runs Debezium with the properties on standard input, and prints each change in many shapes. A
 * line has the shape, the topic, the key, the value and the headers, with all bytes in base64.
 */
public final class Shapes {
  private interface Writer {
    byte[] write(String topic, Headers headers, Schema schema, Object value) throws IOException;
  }

  private record Shape(
      String name, Writer key, Writer value, List<Transformation<SourceRecord>> transforms) {}

  private static final List<Shape> SHAPES = new ArrayList<>();
  private static final AvroData AVRO = new AvroData(1000);

  private Shapes() {}

  /** Runs until the process is ended. */
  public static void main(String[] arguments) throws IOException {
    Properties properties = new Properties();
    properties.load(System.in);
    addShapes(properties.getProperty("registry"));
    try (var engine =
        DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
            .using(properties)
            .notifying(event -> print(event.record()))
            .build()) {
      engine.run();
    }
  }

  private static void addShapes(String registry) {
    Writer json = writer(new JsonConverter(), false, "schemas.enable=true");
    add("plain", json, json);
    Writer bare = writer(new JsonConverter(), false, "schemas.enable=false");
    add("bare", bare, bare);
    String rewrite =
        "delete.tombstone.handling.mode=rewrite-with-tombstone"
            + " add.fields=op,connector,db,schema,table,ts_ms,source.ts_ms";
    add("rewrite", json, json, unwrap(rewrite));
    add("bare-rewrite", bare, bare, unwrap(rewrite));
    add("tombstone", json, json, unwrap("add.headers=op add.fields=connector"));
    add("bare-tombstone", bare, bare, unwrap("add.fields=op"));
    add("routed", json, json, router());
    add("routed-tombstone", json, json, router(), unwrap("add.fields=op,connector"));
    add("string-key", writer(new StringConverter(), true, ""), json, router());
    add("cloud", json, writer(new CloudEventsConverter(), false, "serializer.type=json"));
    add("console", Shapes::avroAsJson, Shapes::avroAsJson);
    add("console-rewrite", Shapes::avroAsJson, Shapes::avroAsJson, unwrap(rewrite));

    String apicurio = "apicurio.registry.auto-register=true apicurio.registry.url=" + registry;
    String inValue = apicurio + " apicurio.registry.headers.enabled=false";
    String confluent =
        inValue + " apicurio.registry.as-confluent=true apicurio.registry.use-id=contentId";
    addAvro("avro", confluent);
    addAvro("avro-header", apicurio);
    addAvro("avro-tombstone", inValue, unwrap("add.fields=op,connector"));
  }

  @SafeVarargs
  private static void addAvro(String name, String settings, Transformation<SourceRecord>... steps) {
    Writer key = writer(new AvroConverter<>(), true, settings);
    add(name, key, writer(new AvroConverter<>(), false, settings), steps);
  }

  @SafeVarargs
  private static void add(
      String name, Writer key, Writer value, Transformation<SourceRecord>... steps) {
    SHAPES.add(new Shape(name, key, value, List.of(steps)));
  }

  private static Map<String, Object> parse(String settings) {
    Map<String, Object> parsed = new HashMap<>();
    for (String setting : settings.split(" ")) {
      String[] parts = setting.split("=", 2);
      parsed.put(parts[0], parts[parts.length - 1]);
    }
    return parsed;
  }

  private static Writer writer(Converter converter, boolean isKey, String settings) {
    converter.configure(parse(settings), isKey);
    return converter::fromConnectData;
  }

  private static Transformation<SourceRecord> unwrap(String settings) {
    Transformation<SourceRecord> step = new ExtractNewRecordState<>();
    step.configure(parse(settings));
    return step;
  }

  private static Transformation<SourceRecord> router() {
    Transformation<SourceRecord> step = new ByLogicalTableRouter<>();
    step.configure(parse("topic.regex=.* topic.replacement=all"));
    return step;
  }

  /** Writes with Avro's own encoder for JSON, as the console consumer does. */
  private static byte[] avroAsJson(String topic, Headers headers, Schema schema, Object value)
      throws IOException {
    if (value == null) {
      return null;
    }
    var avroSchema = AVRO.fromConnectSchema(schema);
    var out = new ByteArrayOutputStream();
    var encoder = EncoderFactory.get().jsonEncoder(avroSchema, out);
    new GenericDatumWriter<>(avroSchema).write(AVRO.fromConnectData(schema, value), encoder);
    encoder.flush();
    return out.toByteArray();
  }

  private static void print(SourceRecord change) {
    for (Shape shape : SHAPES) {
      SourceRecord record =
          change.newRecord(
              change.topic(), null, change.keySchema(), change.key(),
              change.valueSchema(), change.value(), null);
      try {
        for (var step : shape.transforms()) {
          record = record == null ? null : step.apply(record);
        }
        if (record != null) {
          System.out.println(shape.name() + " " + spell(shape, record));
        }
      } catch (IOException | RuntimeException e) {
        System.out.println(shape.name() + " " + change.topic() + " failed");
        System.err.println(shape.name() + " cannot write " + change.topic() + ": " + e);
      }
    }
    System.out.println("done " + change.topic());
  }

  private static String spell(Shape shape, SourceRecord record) throws IOException {
    String topic = record.topic();
    Headers headers = new RecordHeaders();
    for (var header : record.headers()) {
      var converter = new SimpleHeaderConverter();
      headers.add(
          header.key(),
          converter.fromConnectHeader(topic, header.key(), header.schema(), header.value()));
    }
    byte[] key = shape.key().write(topic, headers, record.keySchema(), record.key());
    byte[] value = shape.value().write(topic, headers, record.valueSchema(), record.value());
    StringBuilder line = new StringBuilder(topic + " " + base64(key) + " " + base64(value));
    headers.forEach(header -> line.append(" " + header.key() + " " + base64(header.value())));
    return line.toString();
  }

  private static String base64(byte[] data) {
    return data == null ? "-" : Base64.getEncoder().encodeToString(data);
  }
}
