// What is on the air, and which of it reaches the samples of a receiver that is tuned in a given way.
//
// A scene is a text file. Levels are in dBFS at a gain of 40 dB. Each line is one of:
//   tone HZ DBFS
//   noise DBFS [PORT]
//   dc DBFS
//   iq RATE HZ CHANNELS PATH      interleaved cf32, looped
#pragma once

#include <cmath>
#include <complex>
#include <fstream>
#include <optional>
#include <random>
#include <sstream>
#include <vector>

using Sample = std::complex<float>;
using Samples = std::vector<Sample>;

struct Tuning {
    double rate = 1e6, clock = 16e6, bandwidth = 56e6, lo = 1e9, shift = 0;
    std::string port = "RX2";

    // Where a signal appears, from the centre. The converter hears only its clock's width around the oscillator,
    // and the digital shift that follows is circular: this is the wrap.
    std::optional<double> shown(double hz) const
    {
        const double at = std::remainder(hz - lo + shift, clock);
        if (std::abs(hz - lo) > std::min(clock, bandwidth) / 2 || std::abs(at) > rate / 2)
            return {};
        return at;
    }
};

// The unscaled DFT of n samples that lie `step` apart. It is fast where n has small factors.
inline void dft(const Sample* in, Sample* out, size_t n, size_t step, const Samples& turns)
{
    if (n == 1) {
        *out = *in;
        return;
    }
    size_t radix = 2;
    while (n % radix)
        radix++;
    const size_t part = n / radix;
    for (size_t r = 0; r < radix; r++)
        dft(in + r * step, out + r * part, part, step * radix, turns);
    Samples column(radix);
    for (size_t k = 0; k < part; k++) {
        for (size_t r = 0; r < radix; r++)
            column[r] = out[r * part + k];
        for (size_t at = k; at < n; at += part) {
            out[at] = 0;
            for (size_t r = 0; r < radix; r++)
                out[at] += column[r] * turns[r * at % n * step];
        }
    }
}

inline Samples dft(const Samples& in, int sign)
{
    Samples turns(in.size()), out(in.size());
    for (size_t i = 0; i < in.size(); i++)
        turns[i] = std::polar(1.0, sign * 2 * M_PI * i / in.size());
    dft(in.data(), out.data(), in.size(), 1, turns);
    return out;
}

class Scene
{
public:
    Scene() = default;

    Scene(const std::string& text, const Tuning& tuning)
    {
        std::istringstream lines(text);
        for (std::string line, kind; std::getline(lines, line);) {
            std::istringstream words(line);
            double hz, dbfs, rate;
            size_t channels;
            std::string name;
            words >> kind;
            if (kind == "tone" && words >> hz >> dbfs)
                add_tone(tuning, hz, dbfs);
            else if (kind == "dc" && words >> dbfs)
                add_tone(tuning, tuning.lo, dbfs);
            else if (kind == "noise" && words >> dbfs)
                _noise = !(words >> name) || name == tuning.port ? amplitude(dbfs) : _noise;
            else if (kind == "iq" && words >> rate >> hz >> channels >> std::ws && std::getline(words, name))
                add_recording(tuning, name, rate, hz, channels);
            else
                throw std::runtime_error("the stand-in cannot read the line: " + line);
        }
    }

    void play(Sample* out, size_t channel, size_t first, size_t count)
    {
        static const Samples noise = gaussian(1 << 20);
        const Sample* drawn = &noise[_random() % (noise.size() - count)];
        for (size_t i = 0; i < count; i++)
            out[i] = _tones[(first + i) % PERIOD] + _noise * drawn[i];
        if (_loops.empty())
            return;
        const Samples& loop = _loops[channel % _loops.size()];
        for (size_t i = 0; i < count; i++)
            out[i] += loop[(first + i) % loop.size()];
    }

private:
    static constexpr size_t PERIOD = 1 << 16; // tones are rounded to rate / PERIOD

    static float amplitude(double dbfs) { return std::pow(10, dbfs / 20); }

    static Samples gaussian(size_t count)
    {
        std::mt19937 random;
        std::normal_distribution<float> normal(0, std::sqrt(0.5));
        Samples drawn(count);
        for (auto& sample : drawn)
            sample = { normal(random), normal(random) };
        return drawn;
    }

    void add_tone(const Tuning& tuning, double hz, double dbfs)
    {
        const auto at = tuning.shown(hz);
        for (size_t i = 0; at && i < PERIOD; i++)
            _tones[i] += std::polar<double>(
                amplitude(dbfs), 2 * M_PI * std::round(*at / tuning.rate * PERIOD) * i / PERIOD);
    }

    // A loop is a sum of tones, and each of them goes where the tuning puts it.
    void add_recording(const Tuning& tuning, const std::string& path, double rate, double hz, size_t channels)
    {
        std::ifstream file(path, std::ios::binary);
        _loops.assign(channels, {});
        Sample sample;
        for (size_t i = 0; file.read(reinterpret_cast<char*>(&sample), sizeof sample); i++)
            _loops[i % channels].push_back(sample);
        if (_loops[0].empty())
            throw std::runtime_error("the stand-in cannot read " + path);
        if (rate == tuning.rate && tuning.shown(hz - rate / 2) == -rate / 2 &&
            tuning.shown(hz + rate / 2) == rate / 2)
            return; // all of it arrives, bit for bit
        for (auto& loop : _loops) {
            const long size = loop.size(), new_size = std::lround(size * tuning.rate / rate);
            const Samples sent = dft(loop, -1);
            Samples heard(new_size);
            for (long bin = -size / 2; bin < size - size / 2; bin++)
                if (const auto at = tuning.shown(hz + bin * rate / size))
                    heard[(std::lround(*at / rate * size) + new_size) % new_size] +=
                        sent[(bin + size) % size] / float(size);
            loop = dft(heard, 1);
        }
    }

    Samples _tones = Samples(PERIOD);
    std::vector<Samples> _loops;
    float _noise = 0;
    std::minstd_rand _random;
};
