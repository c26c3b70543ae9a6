// Runs firmware on an emulated Uno (or with -DMEGA, a Mega 2560), in real time, with its UART on a pseudo-terminal.
//
//   rig FIRMWARE.elf [BOOTLOADER.hex]
//
// With a bootloader, each opening of the port resets the board into it, as a real board's DTR line does.
// Prints "port PATH", and then "pin NUMBER LEVEL" whenever one of the pins 2 to 13 changes.
// Obeys "adc CHANNEL MILLIVOLTS" and "reset" on its input, prints "ok" for each, and stops when the input ends.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_hex.h>

enum { HERTZ = 16000000, SLICE = HERTZ / 1000, MILLIVOLTS = 5000, PINS = 14 };

// The port and the bit of each of the pins 2 to 13.
#ifdef MEGA
static const char MCU[] = "atmega2560", PIN_PORTS[] = "EEGEHHHHBBBB", PIN_BITS[] = "455334564567";
#else
static const char MCU[] = "atmega328p", PIN_PORTS[] = "DDDDDDBBBBBB", PIN_BITS[] = "234567012345";
#endif

static avr_t *avr;
static int terminal, uart_full;
static uint32_t levels[PINS];

static avr_irq_t *uart(int which) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which); }

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
  char byte = value;
  if (write(terminal, &byte, 1) < 0) return;  // nobody is reading, so it is lost
}

static void on_flow(avr_irq_t *irq, uint32_t value, void *full) { uart_full = full && value; }

static void on_pin(avr_irq_t *irq, uint32_t value, void *level) {
  uint32_t *last = level;
  if (*last != (value & 1)) printf("pin %d %u\n", (int)(last - levels), *last = value & 1);
}

static void quieten_uart(void) {
  uint32_t flags = 0;  // no echo on the console, and no sleeping when the firmware polls
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

static void press_reset(void) {
  avr_reset(avr);
  avr_regbit_set(avr, avr->reset_flags.extrf);
  quieten_uart();
  uart_full = 0;
}

static int load_bootloader(const char *path) {
  uint32_t size, start;
  uint8_t *code = read_ihex_file(path, &size, &start);
  if (!code) return 0;
  memcpy(avr->flash + start, code, size);
  avr->reset_pc = start;
  avr->codeend = avr->flashend;
  return 1;
}

static int obey_input(void) {
  char line[64];
  int channel, millivolts;
  while (fgets(line, sizeof line, stdin)) {
    if (sscanf(line, "adc %d %d", &channel, &millivolts) == 2 && channel >= 0 && channel < 8) {
      avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + channel), millivolts);
    } else if (!strcmp(line, "reset\n")) {
      press_reset();
    }
    puts("ok");
  }
  if (feof(stdin)) return 0;
  clearerr(stdin);
  return 1;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
  static elf_firmware_t firmware;
  struct termios raw = {0};
  int far_end;
  cfmakeraw(&raw);
  if (count < 2 || count > 3 || elf_read_firmware(arguments[1], &firmware) || openpty(&terminal, &far_end, NULL, &raw, NULL)) {
    fputs("usage: rig FIRMWARE.elf [BOOTLOADER.hex]\n", stderr);
    return 2;
  }
  fcntl(terminal, F_SETFL, O_NONBLOCK);
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
  setvbuf(stdout, NULL, _IOLBF, 0);

  avr = avr_make_mcu_by_name(MCU);
  avr_init(avr);
  firmware.frequency = HERTZ;
  firmware.vcc = firmware.avcc = firmware.aref = MILLIVOLTS;
  avr_load_firmware(avr, &firmware);
  quieten_uart();
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, &uart_full);
  for (int pin = 2; pin < PINS; pin++) {
    avr_irq_t *irq = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(PIN_PORTS[pin - 2]), PIN_BITS[pin - 2] - '0');
    avr_irq_register_notify(irq, on_pin, &levels[pin]);
  }
  int openings = inotify_init1(IN_NONBLOCK);
  if (count == 3) {
    if (!load_bootloader(arguments[2]) || inotify_add_watch(openings, ttyname(far_end), IN_OPEN) < 0) return 2;
    press_reset();
  }
  printf("port %s\n", ttyname(far_end));

  for (double due = seconds(); obey_input();) {
    for (avr_cycle_count_t end = avr->cycle + SLICE; avr->cycle < end;) {
      if (avr_run(avr) == cpu_Crashed) return 1;
    }
    char events[256];
    if (read(openings, events, sizeof events) > 0) press_reset();
    unsigned char byte;
    while (!uart_full && read(terminal, &byte, 1) == 1) avr_raise_irq(uart(UART_IRQ_INPUT), byte);
    due += (double)SLICE / HERTZ;
    double early = due - seconds();
    if (early > 0) usleep(early * 1e6);
    else if (early < -0.05) due = seconds();  // a busy host slows the board, which must not race afterwards
  }
  return 0;
}
