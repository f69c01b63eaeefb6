import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.serializer.SerializerFeature;
import com.alibaba.otter.canal.common.AbstractCanalLifeCycle;
import com.alibaba.otter.canal.common.MQMessageUtils;
import com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser;
import com.alibaba.otter.canal.parse.index.MemoryLogPositionManager;
import com.alibaba.otter.canal.parse.support.AuthenticationInfo;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.Message;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.sink.CanalEventSink;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Follows a log with Canal's parser, and prints the flat messages that it would send to Kafka. */
public final class Flat extends AbstractCanalLifeCycle
    implements CanalEventSink<List<CanalEntry.Entry>> {
  private final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  /** Takes the host, port, user, password, log file and offset. Runs until it is ended. */
  public static void main(String[] arguments) throws InterruptedException {
    var address = new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1]));
    var parser = new MysqlEventParser();
    parser.setDestination("peer");
    parser.setSlaveId(700);
    parser.setParallel(false);
    parser.setMasterInfo(new AuthenticationInfo(address, arguments[2], arguments[3]));
    parser.setMasterPosition(new EntryPosition(arguments[4], Long.parseLong(arguments[5])));
    var positions = new MemoryLogPositionManager();
    positions.start();
    parser.setLogPositionManager(positions);
    parser.setEventSink(new Flat());
    System.setOut(System.err);
    parser.start();
    Thread.currentThread().join();
  }

  @Override
  public boolean sink(List<CanalEntry.Entry> entries, InetSocketAddress from, String destination) {
    for (var message : MQMessageUtils.messageConverter(new Message(1, false, entries))) {
      out.println(JSON.toJSONString(message, SerializerFeature.WriteMapNullValue));
    }
    return true;
  }

  @Override
  public void interrupt() {}
}
