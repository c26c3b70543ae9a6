// An independent Modbus RTU device, unit 7, on libmodbus. It answers each line of its input with a number:
//   holding|input|coil|discrete ADDRESS [VALUE]   set it, if a value is given, and print it
//   late 0 MILLISECONDS                           hold back the next reply
#include <modbus/modbus.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
  modbus_t *line = modbus_new_rtu(arguments[1], 115200, 'N', 8, 1);
  modbus_mapping_t *map = modbus_mapping_new(16, 16, 64, 64);
  modbus_set_slave(line, 7);
  modbus_set_response_timeout(line, 0, 1000);  // how long it listens for another unit's reply
  if (modbus_connect(line)) return 1;
  setvbuf(stdin, NULL, _IONBF, 0);
  setvbuf(stdout, NULL, _IOLBF, 0);

  struct pollfd inputs[] = {{0, POLLIN}, {modbus_get_socket(line), POLLIN}};
  for (int late = 0; poll(inputs, 2, -1) > 0;) {
    if (inputs[0].revents) {
      char text[64], table[16];
      int address, value = 0;
      if (!fgets(text, sizeof text, stdin)) return 0;
      int given = sscanf(text, "%15s %d %d", table, &address, &value) == 3;
#define ACCESS(name, cell) if (!strcmp(table, name)) value = given ? (cell = value) : cell
      ACCESS("holding", map->tab_registers[address]);
      ACCESS("input", map->tab_input_registers[address]);
      ACCESS("coil", map->tab_bits[address]);
      ACCESS("discrete", map->tab_input_bits[address]);
      ACCESS("late", late);
      printf("%d\n", value);
      continue;
    }
    if (inputs[1].revents & POLLHUP) return 0;
    uint8_t request[MODBUS_RTU_MAX_ADU_LENGTH];
    int length = modbus_receive(line, request);
    if (length == 0) modbus_receive(line, request);
    if (length <= 0) continue;
    usleep(1000 * late);
    late = 0;
    modbus_reply(line, request, length, map);
  }
  return 0;
}
