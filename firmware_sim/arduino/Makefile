# Builds a sketch for an Uno (or with BOARD=mega, a Mega 2560), and the simavr rig that runs it, from Debian's packages:
#   gcc-avr avr-libc arduino-core-avr libsimavr-dev libelf-dev
SKETCH ?= Edgesched/examples/Station/Station.ino
BOARD ?= uno
BUILD ?= build$(if $(filter mega,$(BOARD)),/mega)
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr

ifeq ($(BOARD),mega)
TARGET := -mmcu=atmega2560 -DARDUINO_AVR_MEGA2560 -I$(ARDUINO)/variants/mega
else
TARGET := -mmcu=atmega328p -DARDUINO_AVR_UNO -I$(ARDUINO)/variants/standard
endif
CORE := $(ARDUINO)/cores/arduino
NAME := $(BUILD)/$(basename $(notdir $(SKETCH)))
# Debian's core needs DECIMAL_DIG, which its avr-gcc defines only for C99.
AVR := $(TARGET) -Os -ffunction-sections -fdata-sections -DF_CPU=16000000L -DARDUINO=10819 \
       -DARDUINO_ARCH_AVR -DDECIMAL_DIG=__DECIMAL_DIG__ \
       -I$(CORE) -IEdgesched/src
AVR_CXX := avr-g++ $(AVR) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics
CORE_OBJECTS := $(patsubst $(CORE)/%,$(BUILD)/core/%.o,$(wildcard $(CORE)/*.c $(CORE)/*.cpp $(CORE)/*.S))

all: $(NAME).hex $(BUILD)/rig

$(NAME).hex: $(NAME).elf
	avr-objcopy -O ihex -R .eeprom $< $@
	avr-size $<

$(NAME).elf: $(SKETCH) $(wildcard Edgesched/src/*) $(BUILD)/core.a
	$(AVR_CXX) -Wall -Wextra -Werror -Wl,--gc-sections -o $@ Edgesched/src/*.cpp -x c++ $< -x none $(BUILD)/core.a -lm

$(BUILD)/core.a: $(CORE_OBJECTS)
	avr-ar rcs $@ $^

$(BUILD)/core/%.cpp.o: $(CORE)/%.cpp | $(BUILD)/core
	$(AVR_CXX) -w -c $< -o $@

$(BUILD)/core/%.o: $(CORE)/% | $(BUILD)/core
	avr-gcc $(AVR) -w -c $< -o $@

$(BUILD)/rig: rig/rig.c | $(BUILD)/core
	$(CC) -O2 -Wall $(if $(filter mega,$(BOARD)),-DMEGA) $< -o $@ -lsimavr -lelf -lutil

$(BUILD)/core:
	mkdir -p $@
