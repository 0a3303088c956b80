// Macros for the POV-Ray scenes. Each has the solids, lights and depth of the GML scene with the same name.
#version 3.7;

// A GML surface. Its mirror term is tinted by the surface color, as with `metallic`.
#macro Finish(Kd, Ks, N)
  finish { ambient Kd diffuse Kd specular Ks roughness 1 / N metallic reflection { Ks metallic } }
#end

#macro View(Ambient, Depth, Fov)
  global_settings { assumed_gamma 1 ambient_light Ambient max_trace_level Depth + 1 adc_bailout 1 / 4096 }
  camera { location -z direction z right x * 2 * tan(radians(Fov / 2)) up y * 2 * tan(radians(Fov / 2)) * 9 / 16 }
#end

#macro Sun(Direction, Color)
  light_source { -1000 * Direction rgb Color parallel point_at 0 }
#end
